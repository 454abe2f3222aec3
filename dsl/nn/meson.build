layers += {'nn': files(
  'attention.cpp',
  'batches.cpp',
  'dropout.cpp',
  'fitting.cpp',
  'gradients.cpp',
  'optimisers.cpp',
  'parameters.cpp',
  'recurrent.cpp',
  'schedules.cpp',
  'windows.cpp',
)}
