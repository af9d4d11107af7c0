# A Ray cluster that is already running. Its nodes must share the store, the run folder and the data, at one path.
placement: attached
address: auto                     # for `run`: the head's HOST:PORT
dashboard: http://127.0.0.1:8265  # for `submit`: where Ray Jobs listens
python: null          # for `submit`: the cluster's Python; null: at the same path as this one
gpus: null            # the most to use; null: all, also those that join
workers: null         # null: as many as the GPUs hold, or on CPUs one for each node
threads: null
startup_timeout: 600  # seconds to wait for a node, or for GPUs that other jobs hold
together: null  # true: all models stay loaded, and take no turns; null: only on the CPU, over several passes
