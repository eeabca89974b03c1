# Evicting job 1 would not start the session: another session holds the rest.
node box
policy
  interactive: {preempt_after: 0s}
user1: submit --gpus 2
user2: shell --gpus 2 --time 1h
user3: shell --gpus 4
why 3 start 09:00:30
at 08:59
never "evicted"
at 09:01
job 3 running started 09:00
