(class_declaration "extension" name: (_) @name) @extension
(class_declaration "struct" name: (_) @name) @struct
(class_declaration "enum" name: (_) @name) @enum
(class_declaration name: (_) @name) @class
(protocol_declaration name: (_) @name) @protocol
(enum_entry name: (simple_identifier) @name) @constant
(typealias_declaration "typealias" . (type_identifier) @name) @type
(init_declaration "init" @name) @constructor
(function_declaration name: (simple_identifier) @name) @function
(protocol_function_declaration name: (simple_identifier) @name) @prototype
(property_declaration name: (pattern bound_identifier: (_) @name)) @variable

[(comment) (multiline_comment) (line_string_literal) (multi_line_string_literal)
 (raw_string_literal)] @text
(interpolated_expression) @code
