(package_clause name: (_) @name) @package
(class_definition name: (_) @name) @class
(object_definition name: (_) @name) @object
(trait_definition name: (_) @name) @trait
(enum_definition name: (_) @name) @enum
(simple_enum_case name: (_) @name) @constant
(full_enum_case name: (_) @name) @constant
(type_definition name: (_) @name) @type
(function_definition name: (_) @name) @function
(function_declaration name: (_) @name) @prototype
(val_definition pattern: (identifier) @name) @variable
(var_definition pattern: (identifier) @name) @variable
(given_definition name: (_) @name) @variable

[(comment) (block_comment) (character_literal) (string) (interpolated_string)] @text
(interpolation) @code
