# Job 1.0 is evicted and comes back first, so 1.1 has no promise. A job that names r1 beats both.
node box
user1: submit --gpus 4 --count 2
user1: reserve --gpus 4 --at 10:00 --for 2h
why 1.1 guaranteed no
user1: submit --gpus 4 --time 30m --reservation r1 --count 2
why 2.0 start 10:00 guaranteed yes
why 2.1 start 10:30:30 guaranteed no
user1: submit --gpus 4 --reservation r1 --priority 200 --after 1.0
why 2.0 guaranteed no
