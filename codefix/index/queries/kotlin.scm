(package_header (qualified_identifier) @name) @package
(class_declaration "interface" name: (_) @name) @interface
(class_declaration name: (_) @name (enum_class_body)) @enum
(class_declaration name: (_) @name) @class
(object_declaration name: (_) @name) @object
(enum_entry (identifier) @name) @constant
(type_alias type: (_) @name) @type
(function_declaration (user_type) @owner . name: (_) @name) @function
(function_declaration name: (_) @name) @function
(property_declaration (variable_declaration . (identifier) @name)) @variable
(class_parameter ["val" "var"] . (identifier) @name) @field

[(line_comment) (block_comment) (character_literal) (string_literal)
 (multiline_string_literal)] @text
(interpolation) @code
