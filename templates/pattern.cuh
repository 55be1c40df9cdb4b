// ---- Walking a pattern ----

// The last of the spans from first up to end that starts at col or before, or else first.
INLINE const Span* span_near(const Span* first, const Span* end, int col) {
    ROLLED for (int count = int(end - first); count > 1; count -= count / 2)
        if (first[count / 2].from <= col) first += count / 2;
    return first;
}

struct Edge {
    int col;     // within the sample
    i64 number;  // within the repeat
};

// One tile of one head of one piece, in one repeat.
struct Task : Piece {
    const Part* in;
    i64 tile, head, repeat, sample;

    INLINE Task(const Pattern& pattern, i64 index, i64 heads, i64 tiles = 1) {
        i64 of_heads = index / tiles, of_pieces = of_heads / heads;
        tile = index - of_heads * tiles;
        head = of_heads - of_pieces * heads;
        repeat = of_pieces < pattern.count ? 0 : of_pieces / pattern.count;
        static_cast<Piece&>(*this) = pattern.pieces[of_pieces - repeat * pattern.count];
        in = pattern.parts + part;
        sample = repeat + in->sample;  // one of them is 0
    }

    INLINE bool padding() const { return row < 0; }
    INLINE bool whole() const { return slot < 0; }
};

// Gives the edges of a task, which are asked for in ascending order.
struct Walk {
    const Part* part;
    const int* cols;
    const i64* numbers;
    const Span* span;
    i64 first;
    int row, left;
    bool numbered;

    // If no operand has values for each edge, the walk need not find their numbers.
    INLINE Walk(const Task& task, bool numbered = true)
        : part(task.in), cols(part->col), numbers(numbered ? part->edge : nullptr), span(task.span), first(task.first),
          row(task.row - int(part->top)), left(int(part->left)), numbered(numbered) {}

    // The U edges from j on. At end it repeats the last, so that loads need no
    // branch. The caller leaves those out of the result.
    template <int U> INLINE void take(Edge (&edges)[U], int j, int end) {
        EACH(u, U) {
            i64 position = first + min(j + u, end - 1);
            edges[u] = {cols ? __ldg(cols + position) : 0, numbers ? __ldg(numbers + position) : position};
        }
        if (span) ROLLED for (int next = 0; next < U; next++) {
            Edge edge = of_mask(first + min(j + next, end - 1));
            EACH(u, U) if (u == next) edges[u] = edge;  // an index that is no constant would move edges to memory
        }
        EACH(u, U) edges[u].col += left, edges[u].number += part->first_edge;
    }

    INLINE Edge at(int j) {
        Edge edge[1];
        take(edge, j, j + 1);
        return edge[0];
    }

    INLINE Edge of_mask(i64 position) {
        ROLLED while (position - span->first >= span->count) span++;
        int col = span->from + int(position - span->first) * span->step;
        if (!numbered || !part->original) return {col, position};
        const Span* held = span_near(part->original + part->original_rows[col], part->original + part->original_rows[col + 1], row);
        return {col, held->first + unsigned(row - held->from) / unsigned(held->step)};
    }
};

// In the phase MERGE: the sum of a hub's partial results, in the order of its pieces.
template <class V> INLINE Pack<V> sum_of_pieces(const Task& hub, const Tensor& partial, i64 d) {
    BlockedSum<V> sum;
    _Pragma("unroll 4") for (int j = 0; j < hub.count; j++) {
        sum.add(1, *(const Pack<V>*)partial.at(hub.repeat, hub.first + j, hub.head, d));
        sum.advance(1);
    }
    return sum.total();
}

// Writes a whole row's result to dst, and that of a hub's piece to its slot.
template <class V> INLINE void deliver(const Task& task, const Tensor& dst, const Tensor& partial, i64 d, Pack<V> values, Real<V> beta) {
    if (task.whole()) update<V>(dst, dst.at(task.sample, task.row, task.head, d), values, beta);
    else *(Pack<V>*)partial.at(task.repeat, task.slot, task.head, d) = values;
}

// Σ term(repeat, head) over all that share the task's edge value, which has its own heads and repeats.
template <class Term> INLINE double sum_of_sharers(const Task& task, i64 heads, i64 own_heads, i64 repeats, i64 own_repeats, Term term) {
    double sum = 0;
    ROLLED for (i64 repeat = task.repeat; repeat < repeats; repeat += own_repeats)
        ROLLED for (i64 head = task.head; head < heads; head += own_heads) sum += term(repeat, head);
    return sum;
}
