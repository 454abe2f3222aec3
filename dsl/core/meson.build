layers += {'core': files(
  'atomic_file.cpp',
  'convert.cpp',
  'descriptor.cpp',
  'dimensions.cpp',
  'file_errors.cpp',
  'locks.cpp',
  'numbers.cpp',
  'ref.cpp',
  'shape.cpp',
  'storage.cpp',
  'temporaries.cpp',
  'terminal.cpp',
)}
