(class_definition name: (_) @name) @class
(function_definition name: (_) @name) @function
(type_alias_statement left: (type [(identifier) @name (generic_type . (identifier) @name)])) @type
(assignment left: [(identifier) @name (pattern_list (identifier) @name)]) @variable

[(comment) (string)] @text
(interpolation) @code
