layers += {'io': files(
  'archive.cpp',
  'checkpoint.cpp',
  'checkpoint_contents.cpp',
  'conversion.cpp',
  'dlpack.cpp',
  'file_version.cpp',
  'idx.cpp',
  'input.cpp',
  'npy.cpp',
  'npy_header.cpp',
  'npz.cpp',
  'parameters.cpp',
  'payload.cpp',
  'safetensors.cpp',
  'safetensors_file.cpp',
  'safetensors_header.cpp',
  'safetensors_index.cpp',
  'safetensors_json.cpp',
  'tensor_file.cpp',
  'type_codes.cpp',
  'zip_input.cpp',
  'zip_output.cpp',
)}

# DLPack is one header, with no pkg-config file.
meson.get_compiler('cpp').has_header('dlpack/dlpack.h', required: true)
io_dependencies = [
  dependency('libzip', version: '>= 1.4'),
  dependency('nlohmann_json', version: '>= 3.9'),
]
