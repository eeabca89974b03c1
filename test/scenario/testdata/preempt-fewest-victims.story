node box
policy
  interactive: {preempt_after: 0s}
user1: submit --gpus 2
after 1h
user2: submit --gpus 1 --count 2
user3: shell --gpus 2
job 3 running
job 1 idle reason "evicted for session 3.0 (user3)"
job 2 running attempts 1
