// ---- Loads and stores ----

// N elements that move in accesses of up to 128 bits.
template <class T, int N> struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) Vector {
    T lane[N];
    INLINE T& operator[](int i) { return lane[i]; }
    INLINE T operator[](int i) const { return lane[i]; }
};

template <class V> using Pack = Vector<Real<V>, V::N>;
template <class V> using Codes = Vector<typename V::Code, V::N>;

template <class V> INLINE Pack<V> decoded(const char* at) {
    Codes<V> codes = *(const Codes<V>*)at;
    Pack<V> values;
    EACH(i, V::N) values[i] = V::decode(codes[i]);
    return values;
}

// Reads a tensor of the kernel's dtype or of its compute type.
template <class V> INLINE Pack<V> load(const Tensor& t, const char* at) {
    return V::NARROW && t.size == sizeof(Real<V>) ? *(const Pack<V>*)at : decoded<V>(at);
}

template <class V> INLINE Real<V> load_one(const Tensor& t, const char* at) { return load<Scalar<V>>(t, at)[0]; }

// The load of inner loops. Packs need no branch on their type, so many can be in flight.
template <class V> INLINE Pack<V> gather(const Tensor& t, const char* at) {
    if constexpr (V::N > 1) return decoded<V>(at);
    else return load<V>(t, at);
}

template <class V> INLINE void store(const Tensor& t, char* at, Pack<V> values) {
    if (V::NARROW && t.size == sizeof(Real<V>)) {
        *(Pack<V>*)at = values;
        return;
    }
    Codes<V> codes;
    EACH(i, V::N) codes[i] = V::encode(values[i]);
    *(Codes<V>*)at = codes;
}

// Stores values + beta·old, and with a beta of 0 does not read old.
template <class V> INLINE void update(const Tensor& t, char* at, Pack<V> values, Real<V> beta) {
    if (beta != 0) {
        Pack<V> old = load<V>(t, at);
        EACH(i, V::N) values[i] += beta * old[i];
    }
    store<V>(t, at, values);
}

template <class V> INLINE void update_one(const Tensor& t, char* at, Real<V> value, Real<V> beta) {
    update<Scalar<V>>(t, at, {value}, beta);
}

template <class T, int N> INLINE Vector<T, N> scaled(Vector<T, N> values, T factor) {
    EACH(i, N) values[i] *= factor;
    return values;
}

// Edge numbers are int32 or int64.
INLINE i64 load_index(const Tensor& t, const char* at) { return t.size == 4 ? *(const int*)at : *(const i64*)at; }

INLINE void store_index(const Tensor& t, char* at, i64 index) {
    if (t.size == 4) *(int*)at = int(index);
    else *(i64*)at = index;
}

// Calls visit(axis, index) for each coordinate of the flat-th element.
template <class Visit> INLINE void locate(const Axes& axes, i64 flat, Visit visit) {
    ROLLED for (int axis = 0; axis < axes.rank; axis++) {
        i64 rest = axis + 1 < axes.rank ? flat / axes.size[axis] : 0;
        visit(axis, flat - rest * axes.size[axis]);
        flat = rest;
    }
}
