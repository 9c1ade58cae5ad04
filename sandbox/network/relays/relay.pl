# Joins ports of the loopback to unix sockets, in one process. See start.sh.
use strict;
use Fcntl;
use Socket;

my @listeners;    # each with its socket and the path that it leads to
my %ends;         # by descriptor: the socket, its peer, what is unsent, whether it has ended
$SIG{PIPE} = 'IGNORE';

sub listen_on {
    my ($family, $address, $path) = @_;
    socket(my $socket, $family, SOCK_STREAM, 0) or return;
    setsockopt($socket, SOL_SOCKET, SO_REUSEADDR, 1);
    bind($socket, $address) && listen($socket, SOMAXCONN) or return;
    fcntl($socket, F_SETFL, O_NONBLOCK);
    push @listeners, {socket => $socket, path => $path};
}

sub admit {
    my ($listener) = @_;
    accept(my $client, $listener->{socket}) or return;
    setsockopt($client, Socket::IPPROTO_TCP, Socket::TCP_NODELAY, 1);
    socket(my $server, AF_UNIX, SOCK_STREAM, 0) or return;
    fcntl($_, F_SETFL, O_NONBLOCK) for $client, $server;
    connect($server, pack_sockaddr_un($listener->{path})) or return;
    $ends{fileno $client} = {socket => $client, peer => fileno $server, unsent => ''};
    $ends{fileno $server} = {socket => $server, peer => fileno $client, unsent => ''};
}

sub receive {
    my ($end, $peer) = @_;
    return if sysread($end->{socket}, $peer->{unsent}, 65536);
    $end->{ended} = 1;
    shutdown($peer->{socket}, 1);
}

sub transmit {
    my ($end, $peer) = @_;
    my $count = syswrite($end->{socket}, $end->{unsent});
    return substr($end->{unsent}, 0, $count, '') if defined $count;
    ($end->{unsent}, $peer->{ended}) = ('', 1);
}

for my $path (@ARGV) {
    my ($port) = $path =~ /(\d+)\.sock$/;
    listen_on(AF_INET, pack_sockaddr_in($port, INADDR_LOOPBACK), $path) or die "port $port: $!\n";
    listen_on(AF_INET6, Socket::pack_sockaddr_in6($port, Socket::IN6ADDR_LOOPBACK), $path);
}
print 'ready';
open($_, '>', '/dev/null') for \*STDOUT, \*STDERR;

while (1) {
    my ($readable, $writable) = ('', '');
    vec($readable, fileno $_->{socket}, 1) = 1 for @listeners;
    while (my ($number, $end) = each %ends) {
        vec($readable, $number, 1) = 1 unless $end->{ended} || length $ends{$end->{peer}}{unsent};
        vec($writable, $number, 1) = 1 if length $end->{unsent};
    }
    next if select($readable, $writable, undef, undef) < 1;
    for my $number (keys %ends) {
        my $end = $ends{$number} or next;
        my $peer = $ends{$end->{peer}};
        receive($end, $peer) if vec($readable, $number, 1);
        transmit($end, $peer) if vec($writable, $number, 1);
        delete @ends{$number, $end->{peer}} if $end->{ended} && $peer->{ended};
    }
    admit($_) for grep { vec($readable, fileno $_->{socket}, 1) } @listeners;
}
