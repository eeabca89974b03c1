# A job is signalled at its limit and killed a grace later.
node box
policy
  batch: {grace: 1m, default_time: 2h}
user1: submit --gpus 4 --time 1h --linger 1h
user1: submit --gpus 4
why 1 says "reaches its time limit at 09:00"
at 09:30
job 1 failed ended 09:01 reason "time limit of 1h reached"
job 2 running started 09:01 limit 2h
