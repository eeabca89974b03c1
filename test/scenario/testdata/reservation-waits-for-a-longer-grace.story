# Job 2 is stopping with the old policy's grace. Job 1 could be evicted sooner, but nobody is evicted
# for what a stopping job holds, so a reservation that needs one of them gone begins after job 2.
node box1
policy
  batch: {grace: 2m}
user1: submit --gpus 2
user2: submit --gpus 2 --linger 1h
after 2h
user2: rm 2
policy
  batch: {grace: 0s}
user3: reserve --gpus 2 --for 1h --at next
after 3m
reservation r1 active start 10:02
job 1 running attempts 1
