# The freed GPUs are kept for the session, though its victims exit at different times.
node box
policy
  interactive: {preempt_after: 0s}
user1: submit --gpus 2 --time 8h
user1: submit --gpus 2 --time 8h --linger 1h
user2: submit --gpus 1 --time 5s --opportunistic
user3: shell --gpus 4 --runs 1h
after 2h
job 4 completed started 08:00:30
job 1 running attempts 2
job 2 running attempts 2
