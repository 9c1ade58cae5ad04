(function_definition declarator: (_) @name) @function
(declaration
  declarator: [
    (function_declarator declarator: (parenthesized_declarator))
    (init_declarator)
    (identifier)
    (array_declarator)
    (pointer_declarator declarator: [(identifier) (array_declarator)])] @name) @variable
(declaration
  declarator: [
    (function_declarator)
    (pointer_declarator
      declarator: [(function_declarator) (pointer_declarator (function_declarator))])] @name)
  @prototype
(struct_specifier name: (_) @name body: (_)) @struct
(union_specifier name: (_) @name body: (_)) @union
(enum_specifier name: (_) @name body: (_)) @enum
(enumerator name: (_) @name) @constant
(type_definition declarator: (_) @name) @type
(field_declaration declarator: (_) @name) @field
(preproc_def name: (_) @name) @macro
(preproc_function_def name: (_) @name) @macro

[(comment) (string_literal) (char_literal) (system_lib_string)] @text
