foreach layer : ['core', 'graph', 'ir', 'transform', 'lower', 'plan', 'run', 'nn', 'io', 'view', 'text']
  subdir(layer)
endforeach
