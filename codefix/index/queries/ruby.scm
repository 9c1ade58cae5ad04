(class name: (_) @name) @class
(module name: (_) @name) @module
(method name: (_) @name) @function
(singleton_method name: (_) @name) @method
(alias name: (identifier) @name) @function
(assignment left: (constant) @name) @constant
(call
  method: (identifier) @_callee
  arguments: (argument_list (simple_symbol) @name)
  (#any-of? @_callee "attr_reader" "attr_writer" "attr_accessor")) @field

[(comment) (string_content) (escape_sequence) (heredoc_content)] @text
