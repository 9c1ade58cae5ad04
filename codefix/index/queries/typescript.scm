; extends ecmascript
(abstract_class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @interface
(enum_declaration name: (_) @name) @enum
(enum_body [(property_identifier) @name @constant (enum_assignment name: (_) @name) @constant])
(type_alias_declaration name: (_) @name) @type
(internal_module name: (_) @name) @namespace
(function_signature name: (_) @name) @prototype
(method_signature name: (_) @name) @prototype
(abstract_method_signature name: (_) @name) @prototype
(public_field_definition name: (_) @name value: [(arrow_function) (function_expression)]) @method
(public_field_definition name: (_) @name) @field
(interface_body (property_signature name: (property_identifier) @name) @field)
