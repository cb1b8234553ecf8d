/* Labels Connect Four positions with the perfect-play outcome of every move.
 *
 *   cc -O3 -march=native -o solver tools/connect_four_solver.c
 *   ./solver < games.txt    label each line of 1-based column digits
 *   ./solver 3000           draw and label that many positions, as CSV
 *
 * A board is a bit set: bit 7 * column + row, with a spare row on top so that
 * shifts never carry a line from one column into the next.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef uint64_t bits;
typedef struct { bits mine, all; } Position;

enum { COLUMNS = 7, CELLS = 42, TABLE_BITS = 26, FULL = -2 };
static const bits FLOOR = 0x40810204081, BOARD = 0x40810204081 * 63;
static bits table[1 << TABLE_BITS]; /* position << 4 | (lower + 1) << 2 | (upper + 1) */

static bits column(int c) { return (bits)63 << 7 * c; }
static bits playable(Position p) { return (p.all + FLOOR) & BOARD; }
static Position play(Position p, bits cell) { return (Position){p.mine ^ p.all, p.all | cell}; }

/* The empty cells that would complete four for `stones`. */
static bits threats(bits stones, bits all) {
  bits found = stones << 1 & stones << 2 & stones << 3;
  for (int step = 6; step <= 8; step++) {
    bits before = stones << step & stones << 2 * step;
    bits after = stones >> step & stones >> 2 * step;
    found |= before & (stones << 3 * step | stones >> step);
    found |= after & (stones >> 3 * step | stones << step);
  }
  return found & BOARD & ~all;
}

static bits wins(Position p) { return threats(p.mine, p.all) & playable(p); }

/* Can the mover, who has no win at once, reach `goal` (1: a win, 0: a draw)? */
static int reaches(Position p, int goal) {
  bits danger = threats(p.mine ^ p.all, p.all), moves = playable(p), forced = moves & danger;
  if (!moves) return goal == 0;
  if (forced & (forced - 1)) return 0;
  moves = (forced ? forced : moves) & ~(danger >> 1);
  if (!moves) return 0;
  if (__builtin_popcountll(p.all) >= CELLS - 2) return goal == 0;

  bits key = p.mine + p.all + FLOOR, *slot = &table[key * 0x9E3779B97F4A7C15 >> (64 - TABLE_BITS)];
  int lower = -1, upper = 1;
  if (*slot >> 4 == key) lower = (int)(*slot >> 2 & 3) - 1, upper = (int)(*slot & 3) - 1;
  if (lower >= goal || upper < goal) return lower >= goal;

  /* Try the moves that make most threats first, and central ones among equals. */
  bits order[COLUMNS];
  int score[COLUMNS], count = 0, reached = 0;
  for (const char *c = "3241506"; *c; c++) {
    bits cell = moves & column(*c - '0');
    if (!cell) continue;
    int made = __builtin_popcountll(threats(p.mine | cell, p.all | cell)), i = count++;
    for (; i && score[i - 1] < made; i--) order[i] = order[i - 1], score[i] = score[i - 1];
    order[i] = cell, score[i] = made;
  }
  for (int i = 0; i < count && !reached; i++) reached = !reaches(play(p, order[i]), 1 - goal);
  if (reached) lower = goal; else upper = goal - 1;
  *slot = key << 4 | (lower + 1) << 2 | (upper + 1);
  return reached;
}

static int outcome(Position p, int c) {
  bits cell = playable(p) & column(c);
  if (!cell) return FULL;
  if (cell & wins(p)) return 1;
  Position next = play(p, cell);
  return wins(next) || reaches(next, 1) ? -1 : !reaches(next, 0);
}

static void print_row(const char *moves) {
  Position p = {0, 0};
  for (const char *m = moves; *m; m++) p = play(p, playable(p) & column(*m - '1'));
  printf("%s", moves);
  for (int c = 0; c < COLUMNS; c++) {
    int value = outcome(p, c);
    value == FULL ? printf(",") : printf(",%d", value);
  }
  puts("");
  fflush(stdout);
}

static int random_below(int n) {
  static bits state = 1;
  state = state * 6364136223846793005 + 1442695040888963407;
  return (state >> 33) % n;
}

/* Random play in which no side ever has a win at once, nor at the end a forced block. */
static int draw_game(char *moves, int plies) {
  Position p = {0, 0};
  for (int ply = 0; ply < plies; ply++) {
    bits cell;
    int c, tries = 0;
    do {
      if (++tries > 50) return 0;
      cell = playable(p) & column(c = random_below(COLUMNS));
    } while (!cell || wins(play(p, cell)));
    p = play(p, cell);
    moves[ply] = '1' + c;
  }
  moves[plies] = 0;
  return !(threats(p.mine ^ p.all, p.all) & playable(p));
}

int main(int argc, char **argv) {
  static const struct { const char *name; int first, last; } STAGES[] = {
      {"opening", 5, 9}, {"early", 10, 14}, {"middle", 15, 28}, {"end", 29, 38}};
  static const int MIX[] = {0, 0, 1, 1, 2, 2, 2, 3};
  char moves[CELLS + 1];
  if (argc < 2) {
    while (scanf("%42s", moves) == 1) print_row(moves);
    return 0;
  }
  puts("set,moves,c1,c2,c3,c4,c5,c6,c7");
  for (int row = 0; row < atoi(argv[1]); row++) {
    int s = MIX[row % 8], plies = STAGES[s].first + random_below(STAGES[s].last - STAGES[s].first + 1);
    while (!draw_game(moves, plies)) continue;
    printf("%s,", STAGES[s].name);
    print_row(moves);
  }
}
