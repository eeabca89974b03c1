# The newer, larger job has less work to lose now, but more by the time of the eviction.
node box
user1: submit --gpus 1
at 08:40
user2: submit --gpus 2
user3: reserve --gpus 2 --at 12:00 --for 1h
warned "job 1.0 (user1) will be evicted"
at 12:00
job 1 idle
job 2 running attempts 1
