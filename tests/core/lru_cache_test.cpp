// What a bounded cache keeps and drops.
#include "core/lru_cache.h"

#include <gtest/gtest.h>

#include <stdexcept>
#include <string>

namespace plait {
namespace {

// Each word is its own key and value.
struct Words {
  std::shared_ptr<std::string> find(const std::string& word) {
    return cache.find_or_make(digest_of(word), [&] {
      made += word + ' ';
      return std::make_shared<std::string>(word);
    });
  }
  bool has(const std::string& word) const { return cache.contains(digest_of(word)); }

  LruCache<std::string> cache;
  std::string made = {};
};

std::size_t letters(const std::string& word) { return word.size(); }

TEST(LruCache, DropsWhatWasUsedLongestAgoAndLetsGoOfIt) {
  Words words{LruCache<std::string>(2)};
  words.find("a");
  std::weak_ptr<std::string> second = words.find("b");
  words.find("a");
  EXPECT_FALSE(words.cache.has_dropped_any());
  words.find("c");
  EXPECT_TRUE(words.cache.has_dropped_any());
  EXPECT_TRUE(second.expired());
  EXPECT_EQ(*words.find("a"), "a");
  EXPECT_EQ(*words.find("b"), "b");
  EXPECT_EQ(words.made, "a b c b ");
}

TEST(LruCache, DropsAsManyAsAHeavyEntryNeedsRoomFor) {
  Words words{LruCache<std::string>(6, letters)};
  for (const char* word : {"aa", "b", "c", "dd"}) words.find(word);
  EXPECT_TRUE(words.has("aa"));
  words.find("eee");
  EXPECT_FALSE(words.has("aa") || words.has("b"));
  EXPECT_TRUE(words.has("c") && words.has("dd") && words.has("eee"));
}

TEST(LruCache, KeepsWhatIsHeldElsewhereUntilItIsLetGo) {
  Words words{LruCache<std::string>(2)};
  std::shared_ptr<std::string> held = words.find("a");
  for (const char* word : {"b", "c", "d"}) words.find(word);
  EXPECT_FALSE(words.has("b") || words.has("c"));
  EXPECT_EQ(words.find("a"), held);
  held.reset();
  for (const char* word : {"e", "f"}) words.find(word);
  EXPECT_FALSE(words.has("a"));
}

TEST(LruCache, PassesItsCapacityOnlyForWhatIsHeld) {
  Words words{LruCache<std::string>(2, letters)};
  std::shared_ptr<std::string> held = words.find("long");
  EXPECT_EQ(*words.find("longer"), "longer");
  EXPECT_TRUE(words.has("long"));
  held.reset();
  words.find("a");
  EXPECT_FALSE(words.has("long") || words.has("longer"));
  EXPECT_TRUE(words.has("a"));
}

TEST(LruCache, LosesNothingIfAnEntryCannotBeMade) {
  Words words{LruCache<std::string>(1)};
  words.find("a");
  auto fail = []() -> std::shared_ptr<std::string> { throw std::runtime_error("no"); };
  EXPECT_THROW(words.cache.find_or_make(digest_of("b"), fail), std::runtime_error);
  EXPECT_TRUE(words.has("a"));
  EXPECT_FALSE(words.has("b"));
}

}  // namespace
}  // namespace plait
