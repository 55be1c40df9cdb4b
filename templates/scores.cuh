{{template "attention_arguments.cuh"}}
{{template "formula.cuh"}}
// ---- Scores ----
//
// A formula is a struct: value gives the new score, and gradient takes the gradient of that back to the old one, and
// to the tables. Every pass gets from it the bits that the forward one took its maximum of.

// What a formula sees of an edge. row has the offset, and both count within the part.
struct Place {
    int row, col, head, sample;
};

INLINE i64 clamped(const Table& t, int axis, int index) { return max(0, min(index, int(t.shape[axis]) - 1)); }

INLINE const char* element(const Table& t, int i, int j, int k) {
    return t.data + clamped(t, 0, i) * t.stride[0] + clamped(t, 1, j) * t.stride[1] + clamped(t, 2, k) * t.stride[2];
}

template <class V> INLINE Real<V> float_at(const Table& t, int i, int j = 0, int k = 0) {
    const char* at = element(t, i, j, k);
    return t.size == 4 ? Real<V>(*(const float*)at) : t.size == 8 ? Real<V>(*(const double*)at) : V::decode(*(const typename V::Code*)at);
}

INLINE int int_at(const Table& t, int i, int j = 0, int k = 0) { return t.size == 4 ? *(const int*)element(t, i, j, k) : int(*(const i64*)element(t, i, j, k)); }

// The gradient of a table is summed in fixed point, where the order of the terms does not matter. One pass finds the largest
// term of each element. The next adds each term's leading 60 bits on that scale, or else counts the terms that are not finite.
enum : int { LIMB = 30 };

INLINE int exponent_of(const TableSum& s) { return int(s.largest >> 52) - 1022; }
INLINE bool bounded(const TableSum& s) { return s.largest >> 52 < 2047; }

INLINE void add_term(TableSum& s, double term, Pass pass) {
    if (pass == LARGEST_TERMS) {
        atomicMax(&s.largest, u64(__double_as_longlong(fabs(term))));
        return;
    }
    double scaled = ldexp(term, LIMB - exponent_of(s)), high = rint(scaled);
    atomicAdd(&s.high, bounded(s) ? u64(i64(high)) : u64(!(term < infinity<double>())));
    atomicAdd(&s.low, bounded(s) ? u64(i64(rint(ldexp(scaled - high, LIMB)))) : u64(!(term > -infinity<double>())));
}

// Leaves each sum at the start of its TableSum, in the compute type.
template <class T> INLINE void finish_tables(const Scoring& scoring) {
    for (i64 i = thread_index(); i < scoring.elements; i += thread_count()) {
        TableSum s = scoring.sums[i];
        double unbounded = (s.high ? infinity<double>() : 0) - (s.low ? infinity<double>() : 0);
        *(T*)&scoring.sums[i] = T(bounded(s) ? ldexp(double(i64(s.high)) + ldexp(double(i64(s.low)), -LIMB), exponent_of(s) - LIMB) : unbounded);
    }
}

// One thread's terms for the tables. Those that follow one another into one element are added up first.
template <class Formula> struct TableTerms {
    enum : int { COUNT = Formula::LOOKUPS > 0 ? Formula::LOOKUPS : 1 };
    Pass pass;
    TableSum* to[COUNT] = {};
    double sum[COUNT] = {};

    INLINE TableTerms(Pass pass) : pass(pass) {}
    INLINE ~TableTerms() { EACH(lookup, Formula::LOOKUPS) flush(lookup); }

    INLINE void flush(int lookup) {
        if (sum[lookup] != 0) add_term(*to[lookup], sum[lookup], pass);
        sum[lookup] = 0;
    }

    INLINE void add(int lookup, const Table& t, double term, int i, int j = 0, int k = 0) {
        if (pass < LARGEST_TERMS || !t.sums) return;
        TableSum* next = t.sums + (clamped(t, 0, i) * t.shape[1] + clamped(t, 1, j)) * t.shape[2] + clamped(t, 2, k);
        if (next != to[lookup]) flush(lookup);
        to[lookup] = next, sum[lookup] += term;
    }
};

struct NoTerms {
    template <class... Any> INLINE void add(const Any&...) {}
};
{{range .Scores}}
// {{join "; " .Text}}
struct score_{{.Name}} {
    enum : int { LOOKUPS = {{len .Backward.Lookups}} };

    template <class V, class Inputs, class C> static INLINE C value(const Inputs& in, Place at, C score) {
        {{join "\n        " .ValueLines}}
    }

    template <class V, class Terms, class C> static INLINE C gradient(const Scoring& in, Place at, C score, C g, Terms& terms) {
        {{join "\n        " .GradientLines}}
    }
};
{{end}}
// The operands of the formula for one head's slope, near some distance. What its integers cannot hold of that is its parameter.
template <class T> struct Slope {
    T slope, beyond;
    int near;

    INLINE Slope(const Tensor& slopes, i64 head, i64 distance) : near(int(max(-(1ll << 30), min(distance, 1ll << 30)))) {
        const char* at = slopes.data + head * slopes.step;
        slope = slopes.size == 4 ? T(*(const float*)at) : T(*(const double*)at), beyond = T(distance - near);
    }

    template <class V> INLINE T added(T score, int further = 0) const {
        T own = slope;
        const struct {
            Table tables[1];
            T floats[1];
        } in = { { {(char*)&own, sizeof(T), {1, 1, 1} } }, {beyond} };
        return score_{{.OfSlopes.Name}}::value<V>(in, {near + further}, score);
    }
};

// SplitMix64's finalizer.
INLINE u64 mix(u64 z) {
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

// Whether dropout takes out an edge, which is counted over all repeats.
template <class Args> INLINE bool dropped(const Args& a, i64 head, i64 edge) {
    constexpr u64 GOLDEN = 0x9e3779b97f4a7c15;
    return a.drop_below != 0 && mix(mix(a.seed + GOLDEN * (head + 1)) + GOLDEN * edge) >> 32 < a.drop_below;
}

// A sink is one more score in every row that is not dead. It has no value.
template <class V> INLINE Real<V> sink_of(const Tensor& sinks, i64 head) { return load_one<V>(sinks, sinks.at(0, 0, head)); }

// What a softmax under way has of a row: sum = Σ exp(score - maximum). A dead row, of -Inf alone, has a sum of 0.
template <class T> struct Running {
    T maximum = lowest<T>(), sum = 0;

    // Returns what the terms so far must be multiplied by.
    INLINE T raise(T score) {
        T raised = Larger()(maximum, score), rescale = exponential(maximum - raised);
        maximum = raised, sum *= rescale;
        return rescale;
    }

    // Takes in the sink, and returns what turns Σ exp(score - maximum)·v into the result.
    template <class V> INLINE T close(const Tensor& sinks, i64 head) {
        if (!sinks || sum == 0) return 1 / sum;
        T sink = sink_of<V>(sinks, head), rescale = raise(sink);
        sum += exponential(sink - maximum);
        return rescale / sum;
    }

    INLINE T result(T value, T factor) const { return sum == 0 ? 0 : value * factor; }

    INLINE void save(const Tensor& stats, char* at) const { *(T*)at = maximum, *(T*)(at + stats.step) = sum; }
    static INLINE Running saved(const Tensor& stats, const char* at) { return {*(const T*)at, *(const T*)(at + stats.step)}; }
};

// What the gradients need of a query. The inverse of its sum is 0 in a dead row, which adds nothing whatever its operands hold.
template <class T> struct Query {
    T maximum, inverse, delta;

    static INLINE Query of(Running<T> stats, T delta) { return {stats.maximum, stats.sum == 0 ? 0 : 1 / stats.sum, delta}; }

    template <class Args> static INLINE Query at(const Args& a, i64 sample, i64 row, i64 head) {
        return of(Running<T>::saved(a.stats, a.stats.at(sample, row, head)), *(const T*)a.delta.at(sample, row, head));
    }

    INLINE bool alive() const { return inverse != 0; }
    INLINE T weight(T score) const { return exponential(score > maximum ? 0 : score - maximum) * inverse; }
};

// Writes a row's term of the sink's gradient, -p·delta, where a has room for it.
template <class V, class Args> INLINE void save_sink_term(const Args& a, i64 sample, i64 row, i64 head, Query<Real<V>> query) {
    if (a.sink_terms) *(Real<V>*)a.sink_terms.at(sample, row, head) = query.alive() ? -query.weight(sink_of<V>(a.sinks, head)) * query.delta : 0;
}

template <class V, class Args> INLINE void save_delta(const Args& a, i64 sample, i64 row, i64 head, Real<V> delta) {
    *(Real<V>*)a.delta.at(sample, row, head) = delta;
    save_sink_term<V>(a, sample, row, head, Query<Real<V>>::at(a, sample, row, head));
}
