layers += {'ir': files(
  'access.cpp',
  'builder.cpp',
  'formula.cpp',
  'loop.cpp',
  'notes.cpp',
  'op_loops.cpp',
  'op_table.cpp',
  'statement.cpp',
  'views.cpp',
  'windows.cpp',
)}
