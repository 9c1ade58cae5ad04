(function_definition name: (_) @name) @function
(variable_assignment name: (variable_name) @name) @variable

[(comment) (string) (raw_string) (ansi_c_string) (heredoc_body)] @text
[(simple_expansion) (expansion) (command_substitution) (arithmetic_expansion)] @code
