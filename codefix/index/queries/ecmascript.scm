; What JavaScript and TypeScript share.
(class_declaration name: (_) @name) @class
(function_declaration name: (_) @name) @function
(generator_function_declaration name: (_) @name) @function
(method_definition name: [(property_identifier) (private_property_identifier)] @name) @method
(pair
  key: [(property_identifier) @name (string (string_fragment) @name)]
  value: [(arrow_function) (function_expression) (generator_function)]) @method

(variable_declarator name: (identifier) @name value: (class)) @class
(variable_declarator
  name: (identifier) @name
  value: [(arrow_function) (function_expression) (generator_function)]) @function
(variable_declarator
  name: (identifier) @name
  value: (call_expression function: (identifier) @_callee)
  (#eq? @_callee "require")) @import
(variable_declarator name: (identifier) @name) @variable

; CommonJS exports, and methods put on an object or a prototype.
(assignment_expression right: (class name: (_) @name)) @class
(assignment_expression
  left: (_) @_target
  right: (function_expression name: (_) @name)
  (#eq? @_target "module.exports")) @function
(assignment_expression
  left: (member_expression) @name
  right: [(arrow_function) (function_expression) (generator_function)]
  (#not-eq? @name "module.exports")) @function
(assignment_expression
  left: (member_expression object: (_) @_object) @name
  (#any-of? @_object "exports" "module.exports")) @variable

[(comment) (string) (template_string) (regex) (jsx_text)] @text
(template_substitution) @code
