foreach name : ['cnn', 'gpt', 'heat', 'mlp', 'moons', 'scalar', 'semirings', 'words']
  executable(name, name + '.cpp', dependencies: weft)
endforeach

# Each of these is left out if what it needs is missing.
found = {}
foreach name : ['CLI11', 'libcurl', 'libpcre2-8', 'mpich', 'nlohmann_json', 'stb']
  found += {name: dependency(name, required: false, disabler: true, include_type: 'system')}
endforeach
hub = [weft, found['CLI11'], found['libcurl'], found['nlohmann_json']]
executable('gpt2', 'gpt2.cpp', dependencies: hub + found['libpcre2-8'])
executable('resnet', 'resnet.cpp', dependencies: hub + found['stb'])
executable('parallel', 'parallel.cpp', dependencies: [weft, found['mpich']])
