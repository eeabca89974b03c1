node box
user1: submit --gpus 4
crash box
user2: submit --gpus 1
job 2 idle reason "no node that is large enough is connected"
after 1h
job 1 running attempts 1
node box
event 09:00 "job 1.0 is back in the queue: lost"
job 2 running
