command_line = static_library(
  'command_line',
  'command_line.cpp',
  dependencies: [weft, dependency('CLI11', include_type: 'system')],
  override_options: ['optimization=0'],
)
sample = declare_dependency(link_with: command_line, dependencies: weft)

foreach name : ['burgers', 'cnn', 'gaussian_process', 'gpt', 'heat', 'mlp', 'moons', 'scalar', 'semirings', 'words']
  executable(name, name + '.cpp', dependencies: sample)
endforeach

# Each of these is left out if what it needs is missing.
found = {}
foreach name : ['libcurl', 'libpcre2-8', 'libutf8proc', 'mpich', 'nlohmann_json', 'stb']
  found += {name: dependency(name, required: false, disabler: true, include_type: 'system')}
endforeach
hub = [sample, found['libcurl'], found['nlohmann_json']]
csv = cpp.find_library('csv', has_headers: 'csv.h', required: false, disabler: true)
chat_dependencies = hub + [found['libpcre2-8'], found['libutf8proc']]
executable('chat', 'chat.cpp', dependencies: chat_dependencies)
executable('embed', 'embed.cpp', dependencies: hub + [found['libutf8proc'], csv])
executable('gpt2', 'gpt2.cpp', dependencies: hub + found['libpcre2-8'])
executable('pretrain', 'pretrain.cpp', dependencies: hub + found['libpcre2-8'])
executable('resnet', 'resnet.cpp', dependencies: hub + found['stb'])
executable('parallel', 'parallel.cpp', dependencies: [sample, found['mpich']])
