(package_declaration [(identifier) (scoped_identifier)] @name) @package
(class_declaration name: (_) @name) @class
(record_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @interface
(annotation_type_declaration name: (_) @name) @interface
(enum_declaration name: (_) @name) @enum
(enum_constant name: (_) @name) @constant
(constructor_declaration name: (_) @name) @constructor
(method_declaration name: (_) @name body: (_)) @method
(method_declaration name: (_) @name !body) @prototype
(field_declaration (variable_declarator name: (_) @name)) @field
(constant_declaration (variable_declarator name: (_) @name)) @constant

[(line_comment) (block_comment) (string_literal) (character_literal)] @text
