// Keeps a table of records up to date, with the containers and strings of everyday C++. Argument: steps.
#include "random.h"

#include <algorithm>
#include <cstdio>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

struct Record {
  std::string owner;
  std::vector<int> scores;
};

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  std::map<long, std::shared_ptr<Record>> records;
  std::unordered_map<std::string, long> best;
  uint64_t random = 1;
  for (long step = std::stol(argv[1]); step > 0; step--) {
    const long id = below(next_random(&random), 4000);
    auto record = std::make_shared<Record>();
    record->owner = "the owner of record number " + std::to_string(id);
    for (int i = 0; i < 10; i++) record->scores.push_back(static_cast<int>(next_random(&random) % 100));
    std::sort(record->scores.begin(), record->scores.end());
    best[record->owner] += record->scores.back();
    records[id] = std::move(record);
  }
  std::printf("%zu %ld\n", records.size(), best[records.begin()->second->owner]);
}
