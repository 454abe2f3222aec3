layers += {'reference': files(
  'reference.cpp',
)}
