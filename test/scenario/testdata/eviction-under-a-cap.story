# Evicting the session would lose less work, but make no room under the cap.
node box
policy
  rules: [{leave_gpus: 1}]
user1: submit --gpus 1 --opportunistic
after 1h
user2: shell --gpus 1 --opportunistic
user3: submit --gpus 3 --time 1h
job 3 running
job 2 running attempts 1
