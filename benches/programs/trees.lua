-- Builds and walks binary trees, most of them short-lived. TREES says how many of each depth.
local function grow(depth)
  if depth == 0 then return {} end
  return { grow(depth - 1), grow(depth - 1) }
end

local function nodes(tree)
  return tree[1] and 1 + nodes(tree[1]) + nodes(tree[2]) or 1
end

local kept, total = grow(17), 0
for depth = 4, 16, 4 do
  for _ = 1, tonumber(os.getenv("TREES")) << (16 - depth) do
    total = total + nodes(grow(depth))
  end
end
print(total, nodes(kept))
