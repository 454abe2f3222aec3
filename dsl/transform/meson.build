layers += {'transform': files(
  'tape.cpp',
)}
