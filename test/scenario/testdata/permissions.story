node box
policy
  admins: [user3]
  reservations: {who: ["@staff"]}
user1: submit --gpus 1 --count 2 --at 12:00
user2: rm 1
refused "permission denied" "belongs to user1"
user2: edit 1 --gpus 2
refused "permission denied"
user3: hold 1
user1: release 1
refused "only an admin may release it"
user1: reserve --gpus 1 --for 1h
refused "only admins and @staff reserve"
staff1: reserve --gpus 1 --for 1h
staff1: reserve --maintenance --at 12:00 --for 1h
refused "only admins"
user1: extend r1 1h
refused "permission denied"
user1: release r1
refused "permission denied"
user1: submit --reservation r1
refused "has not shared it with user1"
user1: apply
  queue: easy
refused "only admins change the policy"
