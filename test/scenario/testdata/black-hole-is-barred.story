# The only node with room kills every job. Nothing shows yet that the jobs are sound, so the node is
# kept from their owner for longer each time, and stays open to others.
node box1
node box2
user2: submit --gpus 4 --runs 3h
break box2
user1: submit --gpus 4 --count 100 --runs 1h
after 6s
event 08:00:05 "node box2 takes no jobs of user1 until 08:00:15: 5 in a row failed there at once (exit status 1)"
count idle 95
after 1h
event 08:00:16 "until 08:00:36"
count idle 87
never "drained"
mend box2
admin: resume box2
job 2.13 running on box2
