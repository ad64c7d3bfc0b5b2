-- ARGV  Spring's channel or ''; ms to keep the hold for, or 0; a queue entry to take out, or none
-- Gives 1 if the caller held the lock.
--include arguments
local spring, keep, entry = ARGV[3], ARGV[4] ~= '0' and tonumber(ARGV[4]), ARGV[5]
local function delete()
  redis.call('DEL', lock)
  if spring ~= '' then
    redis.pcall('PUBLISH', spring, lock)
    redis.pcall('PUBLISH', spring .. ':' .. lock, lock)
  end
end
if queue and redis.pcall('EXISTS', queue) ~= 1 then queue = nil end
if not (readers or keep or queue) and redis.pcall('GET', lock) == value then
  delete()
  return 1
end
--include hold
--include queue
local holder = peek()
local mine = holder and holds(holder, value)
local inside, count = shared_mode(holder), 0

if inside then
  if mine then
    redis.call('ZREM', readers, value)
    if keep then extend(keep) end
  end
  redis.call('ZREMRANGEBYSCORE', readers, 1, now())
  count = redis.call('ZCARD', readers) - 1
  if count == 0 then
    redis.call('DEL', readers)
    delete()
  else
    -- The key lasts as long as the last live lease, however long this one was.
    local last = redis.call('ZRANGE', readers, -1, -1, 'WITHSCORES')[2]
    redis.call('PEXPIRE', lock, last - now() + 1)
  end
elseif mine and not keep then
  delete()
elseif holder then
  if mine then redis.call('PEXPIRE', lock, keep) end
  -- A writer that leaves the queue cannot see who is inside. If readers are, more may join now.
  inside, count = entry and 's' or 'x', 1
end

if queue then
  if entry then pcall(leave, entry) end
  pcall(give_turns, inside, count)
end
return mine and 1 or 0
