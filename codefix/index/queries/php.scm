(namespace_definition name: (_) @name body: (_)) @namespace
(namespace_definition name: (_) @name !body) @package
(class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @interface
(trait_declaration name: (_) @name) @trait
(enum_declaration name: (_) @name) @enum
(enum_case name: (_) @name) @constant
(function_definition name: (_) @name) @function
(method_declaration name: (_) @name body: (_)) @method
(method_declaration name: (_) @name !body) @prototype
(property_element name: (variable_name (name) @name)) @field
(const_element . (name) @name) @constant
(function_call_expression
  function: (name) @_callee
  arguments: (arguments . (argument (_ (string_content) @name)))
  (#eq? @_callee "define")) @constant

[(comment) (string_content) (escape_sequence) (nowdoc) (text)] @text
