; extends c
(class_specifier name: (_) @name body: (_)) @class
(namespace_definition name: (_) @name) @namespace
(alias_declaration name: (_) @name) @type
(concept_definition name: (_) @name) @type
(declaration declarator: (reference_declarator (function_declarator)) @name) @prototype
(field_declaration
  declarator: [
    (function_declarator declarator: [(field_identifier) (operator_name)])
    (pointer_declarator (function_declarator))
    (reference_declarator (function_declarator))] @name) @prototype

(raw_string_literal) @text
