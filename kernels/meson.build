subdir('reference')
subdir('cpu')
subdir('hip')
