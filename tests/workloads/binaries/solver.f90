module physics
contains
  subroutine relax(x)
    real(8), volatile :: x
    do i = 1, 100000
      x = x * 0.5 + 1
    end do
  end subroutine
end module

subroutine legacy(x)
  use physics
  real(8) :: x
  call relax(x)
  x = x + 1
end subroutine

program solver
  real(8) :: x = 1
  real :: seconds = 0
  do while (seconds < 0.4)
    call legacy(x)
    call cpu_time(seconds)
  end do
end program
