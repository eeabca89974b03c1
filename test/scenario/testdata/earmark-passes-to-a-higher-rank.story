node box
user1: submit --gpus 4 --time 2h
user1: submit --gpus 4 --time 1h
calendar earmark 2.0 10:00:30 11:01
after 1h
user2: submit --gpus 4 --time 1h
calendar earmark 3.0 10:00:30 11:01
at 10:00
job 3 running
job 2 idle
