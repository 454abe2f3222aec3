layers += {'run': files(
  'bind.cpp',
  'devices.cpp',
  'executable.cpp',
  'first_values.cpp',
  'lengths.cpp',
  'placement.cpp',
  'ranks.cpp',
  'routine.cpp',
  'tensor.cpp',
)}
