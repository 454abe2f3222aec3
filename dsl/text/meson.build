text_sources = files(
  'grammar.cpp',
  'inline_style.cpp',
  'literal.cpp',
  'numerals.cpp',
  'operators.cpp',
  'program.cpp',
  'source.cpp',
)
