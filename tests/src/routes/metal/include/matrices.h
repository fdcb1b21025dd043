// Matrices, which are their columns.

namespace metal {

template <class T, int Columns, int Rows> struct matrix {
    using Column = vec<T, Rows>;
    using Row = vec<T, Columns>;
    Column columns[Columns];

    matrix() = default;
    template <class... Given, only_if<sizeof...(Given) == Columns> = 0,
              only_if<((lanes_from<T, Given> == Rows) && ...)> = 0>
    matrix(Given... given) : columns{given...} {}
    template <class U> explicit matrix(matrix<U, Columns, Rows> from) {
        for (int i = 0; i < Columns; i++) columns[i] = Column(from[i]);
    }

    Column &operator[](ulong column) { return columns[column]; }
    const Column &operator[](ulong column) const { return columns[column]; }

#define EACH_COLUMN(count, column)                                                                 \
    matrix<T, count, Rows> result;                                                                 \
    for (int i = 0; i < count; i++) result[i] = column;                                            \
    return result;
    friend matrix operator+(matrix a, matrix b) { EACH_COLUMN(Columns, a[i] + b[i]) }
    friend matrix operator-(matrix a, matrix b) { EACH_COLUMN(Columns, a[i] - b[i]) }
    friend matrix operator*(matrix a, T factor) { EACH_COLUMN(Columns, a[i] * factor) }
    friend matrix operator*(T factor, matrix a) { return a * factor; }
    friend Row operator*(Column row, matrix a) { EACH_LANE(T, Columns, dot(row, a[i])) }
    friend Column operator*(matrix a, Row column) { return column * transpose(a); }
    template <int N> friend matrix<T, N, Rows> operator*(matrix a, matrix<T, N, Columns> b) {
        EACH_COLUMN(N, a * b[i])
    }
};

template <class T, int Columns, int Rows>
matrix<T, Rows, Columns> transpose(matrix<T, Columns, Rows> a) {
    matrix<T, Rows, Columns> result{};
    for (int i = 0; i < Columns * Rows; i++) result[i % Rows][i / Rows] = a[i / Rows][i % Rows];
    return result;
}

template <class T, int N> T determinant(matrix<T, N, N> a) {
    if constexpr (N == 2) {
        return a[0][0] * a[1][1] - a[0][1] * a[1][0];
    } else {
        T sum = 0;
        for (int row = 0; row < N; row++) {
            matrix<T, N - 1, N - 1> minor;
            for (int i = 0; i < N - 1; i++)
                for (int j = 0; j < N - 1; j++) minor[i][j] = a[i + 1][j + (j >= row)];
            sum += T(row % 2 ? -1 : 1) * a[0][row] * determinant(minor);
        }
        return sum;
    }
}

#define MATRIX_NAME(T, Rows, Columns) using T##Columns##x##Rows = matrix<T, Columns, Rows>;
#define MATRIX_NAMES(T, Columns) FOR_WIDTHS(MATRIX_NAME, T, Columns)
FOR_FLOATS(MATRIX_NAMES, 2) FOR_FLOATS(MATRIX_NAMES, 3) FOR_FLOATS(MATRIX_NAMES, 4)

} // namespace metal
