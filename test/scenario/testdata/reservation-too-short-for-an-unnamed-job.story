# The job first tries outside. Failing that it runs inside, though others hold the rest for good.
node box
user1: reserve --gpus 2 --for 1h
user1: submit --gpus 2 --time 3h
job 1 running in none
user1: rm 1
user2: submit --gpus 2
user1: submit --gpus 2 --time 3h
job 3 running in r1
at 09:00
job 3 running in none attempts 2
