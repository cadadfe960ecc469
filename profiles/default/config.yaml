cores: all
scheduler: greedy
keep-going: true  # a failed study does not stop the others
quiet: [rules, host]  # jobs report their own progress
# sbmlimits judges what is current by content, and takes a lock that ends with its process.
rerun-triggers: [mtime]
rerun-incomplete: true
nolock: true
