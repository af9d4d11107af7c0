# A Slurm job, with its own Ray across its nodes. Put your site's values in --config-dir, as cluster/<name>.yaml.
placement: slurm
nodes: 1
min_nodes: null   # start, and resume, on as few as this
shards: null      # N: an array of N independent jobs of `nodes` each, and then one that reports
gpus: 4           # on each node; 0 runs on the CPUs
gpu_type: null
cpus: null        # on each node; null: the whole node
memory: null      # on each node, such as 400G; null: all of a whole node, or else the site's default
time: "12:00:00"  # for each turn
partition: null
report_partition: null  # for the reporting job, which asks for no GPU; null: the same
account: null
qos: null
constraint: null
directives: []    # further options of sbatch, such as --exclude=n7
setup: []         # shell lines to run first, such as module load cuda
warning: 900      # seconds before the limit at which to begin no more calls; at most a quarter of the time
max_requeues: 20
startup_timeout: 300
head_ip: null     # null: the first node's address on its route to the others
workers: null     # null: as many as the GPUs hold, or on CPUs one for each node
threads: null
together: null  # true: all models stay loaded, and take no turns; null: only on the CPU, over several passes
