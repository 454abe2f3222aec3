layers += {'transform': files(
  'derivatives.cpp',
  'vjp.cpp',
)}
