-- ARGV[3]  Spring's channel, or ''
-- ARGV[4]  how long to keep the hold for, in ms; 0 or absent to end it
-- ARGV[5]  the caller's queue entry from the verb on, to remove that too
-- Flags    M  the key is kept with a mark      U  ARGV[4] is the server's time at which the mark ends
-- Returns 0 if the caller did not hold the lock. Otherwise it returns 1, or 2 if it saw waiters.
local holder, head
if (ARGV[2] == 'xQ' or ARGV[2] == 'x') and not ARGV[4] then
  local call, lock, spring = redis.pcall, KEYS[1], ARGV[3]
  if call('GET', lock) == ARGV[1] then
    head = KEYS[2] and call('ZRANGE', KEYS[2], '0', '0', 'WITHSCORES')
    if not head or not head[1] then
      -- This repeats delete(), because defining a function would slow every uncontended unlock.
      redis.call('DEL', lock)
      if spring ~= '' then
        call('PUBLISH', spring, lock)
        call('PUBLISH', spring .. ':' .. lock, lock)
      end
      return 1
    end
    holder = ARGV[1]
  end
end
--include arguments
--include hold
--include queue
--include handover
if holder and hand_over(head[1], head[2]) then return 2 end
--include notes

local function delete()
  redis.call('DEL', lock)
  if ARGV[3] == '' then return end
  redis.pcall('PUBLISH', ARGV[3], lock)
  redis.pcall('PUBLISH', ARGV[3] .. ':' .. lock, lock)
end

local keep = ARGV[4] ~= '0' and tonumber(ARGV[4])
local own = ARGV[5] and access .. ' ' .. value .. ' ' .. ARGV[5]
holder = holder or peek()
local inside, count = shared_mode(holder), 0
local mine = holder and (inside or not readers) and holds(holder, value, inside)
-- An earlier copy of this request has left the mark, but WAIT needs a write.
if keep and has_flag('M') and holder == value .. MARK then mine = true end

if inside then
  if mine then
    redis.call('ZREM', readers, members_of(value))
    if keep then extend(keep) end
  end
  count = count_sharers()
  if count == 0 then
    redis.call('DEL', readers)
    delete()
  else
    -- The key lasts as long as the last live lease, however long this one was.
    local last = redis.call('ZRANGE', readers, '-1', '-1', 'WITHSCORES')[2]
    redis.call('PEXPIRE', lock, whole(last - now() + 1))
  end
elseif mine and not keep then
  delete()
elseif mine and has_flag('M') then
  -- A server that is out of memory refuses a SET only if the script has not written yet.
  outlive(lock, 1)
  -- If the mark is there already, a late copy of this request must not restart its TTL.
  if holder == value or has_flag('U') then
    redis.call('SET', lock, value .. MARK, has_flag('U') and 'PXAT' or 'PX', ARGV[4])
  end
elseif holder then
  if mine then redis.call('PEXPIRE', lock, ARGV[4]) end
  -- A writer that leaves the queue cannot see who is inside. If readers are, more may join them now.
  inside, count = own and 's' or 'x', 1
end

if notes then
  -- A hold that leaves a mark is over, whether or not this request found it.
  if keep and not has_flag('M') then pcall(outlive, notes, keep) else pcall(remove_record, value) end
end
if queue then
  if own then pcall(leave, own) end
  pcall(give_turns, inside, count, nil, nil, head)
end
return mine and (head and 2 or 1) or 0
