/* Random arguments for a routine of the BLAS or LAPACK, chosen by the names of its parameters. */
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "trials.h"

enum { LEAD = 9, WORK = 1200, ROOM = 1200 };
static const size_t sizes[] = {4, 1, 4, 4, 8, 8, 16, 8};

static const struct routine* routine;
static int count;
/* Of each integer and letter, and of `alpha` and `beta`. */
static int values[MOST_PARAMETERS];
static _Alignas(16) char contents[MOST_PARAMETERS][ROOM * 16];

static int matches(const char* patterns, const char* name) {
  char pattern[32];
  for (size_t length; *patterns; patterns += length + !!patterns[length]) {
    length = strcspn(patterns, " ");
    if (*patterns != '*' && *patterns != *name)
      continue;
    *stpncpy(pattern, patterns, length) = 0;
    if (!fnmatch(pattern, name, 0))
      return 1;
  }
  return 0;
}

static int is(int at, const char* names) { return matches(names, routine->parameters[at].name); }
static int among(const char* names) { return matches(names, routine->name); }

static int value_of(const char* name, int otherwise) {
  for (int at = 0; at < count; at++)
    if (!strcmp(routine->parameters[at].name, name))
      return values[at];
  return otherwise;
}

/* Whether it is a size or an option. */
static int is_setting(int at) {
  const struct parameter* it = &routine->parameters[at];
  return it->type <= LETTER || (it->type == INTEGER && (it->is_const || !it->is_pointer) && !is(at, "ipiv"));
}

static int by_rows(void) { return value_of("layout", value_of("matrix_layout", 0)) == 101; }

/* The reference CBLAS may then conjugate a vector. It does so even if `alpha` is 0, and never stops if a step or a
 * length is. */
static int conjugates(void) { return by_rows() && among("cblas_[cz]??[ms]v cblas_[cz]h?r* cblas_[cz]gerc"); }

#define ONE_OF(...) ((int[]){__VA_ARGS__})[rand() % (sizeof((int[]){__VA_ARGS__}) / sizeof(int))]

static int letter(int at) {
  static const char* const letters[][3] = {{"uplo", "*lacpy* *laset*", "ULA"},
                                           {"uplo", "*", "ULul"},
                                           {"trans* trana tranb", "*", "NNTC"},
                                           {"diag", "*", "NU"},
                                           {"side", "*", "LR"},
                                           {"jobz", "*gesdd*", "ASON"},
                                           {"jobu jobvt", "*", "ASON"},
                                           {"job", "*hseqr*", "ES"},
                                           {"job balanc", "*", "NPSB"},
                                           {"job*", "*", "NV"},
                                           {"compz", "*", "NVI"},
                                           {"norm", "*lan*", "M1IF"},
                                           {"norm", "*", "1OI"},
                                           {"range", "*", "AVI"},
                                           {"fact", "*", "NEF"},
                                           {"equed", "*posvx*", "NY"},
                                           {"equed", "*", "NRCB"},
                                           {"sense", "*", "NEVB"},
                                           {"sort", "*", "NS"},
                                           {"vect", "*", "QP"},
                                           {"id", "*", "ID"},
                                           {"type", "*", "GLUHBQZ"}};
  for (int row = 0;; row++)
    if (is(at, letters[row][0]) && among(letters[row][1]))
      return letters[row][2][rand() % strlen(letters[row][2])];
}

static int choose(int at, int is_blas) {
  const enum type type = routine->parameters[at].type;
  const int n = value_of("n", 0);
  if (type == LETTER)
    return letter(at);
  /* LAPACKE 3.11 overruns its own copy of the reflectors where it applies those of LQ or RQ from the right. */
  if (is(at, "*layout"))
    return among("*m[lr]q*") ? 102 : ONE_OF(101, 102);
  /* By rows, the reference CBLAS does not refuse the transposition that these lack. */
  if (is(at, "trans") && by_rows() && among("cblas_[cz]??r*k"))
    return ONE_OF(111, among("*her*") ? 113 : 112);
  if (type == FLAG)
    return is(at, "trans*") ? ONE_OF(111, 112, 113) : (is(at, "uplo") ? 121 : is(at, "diag") ? 131 : 141) + rand() % 2;
  if (is(at, "alpha"))
    return ONE_OF(2 * conjugates(), 2, 2, 2);
  /* A declaration cannot tell 1 from 2, which differ only where nothing is added. */
  if (is(at, "beta"))
    return value_of("alpha", 2) && (value_of("k", 1) || among("*bmv*")) ? ONE_OF(0, 2) : ONE_OF(0, 1);
  if (is(at, "inc*"))
    return ONE_OF(1, 1, 2, 3, -1, -2, conjugates());
  if (is(at, "ld*"))
    return LEAD;
  if (is(at, "l*work"))
    return WORK - 10 * at;
  if (is(at, "kl ku kd") || (is(at, "k") && among("*bmv* *bsv*")))
    return rand() % 3;
  if (is(at, "il ilo k1 itype idist"))
    return 1 + rand() % 2;
  if (is(at, "iu ihi"))
    return n - (n > 3 && rand() % 2);
  if (is(at, "isgn"))
    return ONE_OF(-1, 1);
  return is_blas ? ONE_OF(conjugates(), 1, 2, 3, 3, 4, 5, 5) : ONE_OF(0, 3, 3, 3, 4, 4, 4, 5, 5, 5, 6, 6);
}

static void store(int at, int index, double value) {
  char* place = contents[at] + index * sizes[routine->parameters[at].type];
  switch (routine->parameters[at].type) {
  case LETTER:
    *place = value;
    break;
  case FLOAT:
    *(float*)place = value;
    break;
  case DOUBLE:
    *(double*)place = value;
    break;
  case FLOAT_COMPLEX:
    *(float _Complex*)place = value;
    break;
  case DOUBLE_COMPLEX:
    *(double _Complex*)place = value;
    break;
  default:
    *(int*)place = value;
  }
}

/* Where element `i` of the diagonal lies. */
static int diagonal(int at, int i) {
  const int is_upper = (value_of("uplo", 0) | ' ') == 'u', row = is_upper * value_of("kd", 0);
  if (is(at, "ap bp"))
    return is_upper != by_rows() ? i * (i + 3) / 2 : i * value_of("n", 0) - i * (i - 1) / 2;
  if (is(at, "ab"))
    return by_rows() ? row * LEAD + i : i * LEAD + row;
  return is(at, "d") ? i : i * (LEAD + 1);
}

/* Matrices have no zeros and are positive definite, so that no routine gives up early. */
static void fill(int at, int is_blas) {
  const struct parameter* it = &routine->parameters[at];
  if (is_setting(at) || (is_blas && is(at, "alpha beta")))
    return store(at, 0, values[at]);
  if (it->type == INTEGER) {
    const int pivot = is(at, "jpvt") ? 0 : among("*laswp* *larnv*") ? 1 : -1;
    for (int i = 0; i < 32; i++)
      store(at, i, pivot < 0 ? i + 1 : pivot);
  } else if (it->type != CALLBACK) {
    for (int i = 0; i < (it->is_pointer ? LEAD * LEAD : 1); i++)
      store(at, i, 0.5 + rand() % 64 / 64.);
    if (!is_blas && is(at, "a af ap bp ab b d"))
      for (int i = 0; i < value_of("n", 0); i++)
        store(at, diagonal(at, i), 20 + 3 * i);
    if (is(at, "vl vu"))
      store(at, 0, is(at, "vl") ? -100 : 100);
    if (is(at, "abstol tol rcond"))
      store(at, 0, 0);
    if (is(at, "p"))
      store(at, 0, -1);
  }
}

/* Some calls only ask for the lengths of their work arrays. Returns whether a setting has been made nonsense. */
static int draw(int is_blas) {
  int is_spoiled = 0;
  for (int at = 0; at < count; at++)
    values[at] = is_setting(at) || is(at, "alpha beta") ? choose(at, is_blas) : 0;
  for (int at = 0; at < count; at++)
    if (is(at, "lwork") && rand() % 6 == 0)
      values[at] = -1;
  const int at = rand() % count;
  /* LAPACKE transposes before LAPACK refuses. */
  if (rand() % 4 == 0 && is_setting(at) && !is(at, "l*work") && (is_blas ? !conjugates() : !by_rows()))
    is_spoiled = 1, values[at] = routine->parameters[at].type <= LETTER ? '?' : is(at, "ld*") ? 1 : -1;
  for (int at = 0; at < count; at++)
    fill(at, is_blas);
  return is_spoiled;
}
