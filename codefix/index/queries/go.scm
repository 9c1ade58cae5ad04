(package_clause (package_identifier) @name) @package
(function_declaration name: (_) @name) @function
(method_declaration
  receiver: (parameter_list (parameter_declaration type: (_) @owner))
  name: (_) @name) @method
(type_spec name: (_) @name type: (struct_type)) @struct
(type_spec name: (_) @name type: (interface_type)) @interface
(type_spec name: (_) @name) @type
(type_alias name: (_) @name) @type
(method_elem name: (_) @name) @prototype
(field_declaration (field_identifier) @name) @field
(const_spec (identifier) @name) @constant
(var_spec (identifier) @name) @variable

[(comment) (interpreted_string_literal) (raw_string_literal) (rune_literal)] @text
